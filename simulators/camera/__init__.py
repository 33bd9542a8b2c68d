"""An overhead camera: pictures of the true deck, served as MJPEG."""
