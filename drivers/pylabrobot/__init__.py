"""PyLabRobot's plate readers, scales, shakers and temperature controllers, each in a child
process. The daemon never imports PyLabRobot. Never tried on hardware."""

from drivers.pylabrobot.driver import PyLabRobot

DRIVER = PyLabRobot
