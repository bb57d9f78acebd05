"""Telephone calls: Twilio Media Streams and Asterisk AudioSocket."""
