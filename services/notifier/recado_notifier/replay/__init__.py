"""Sending a notification for stored events that it missed."""
