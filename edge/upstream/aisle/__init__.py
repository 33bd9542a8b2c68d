"""A worker for the ticket gateway of the AISLE benchmark."""
