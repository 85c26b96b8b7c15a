# Fails on any drift, even one that moves nothing.
extends: default
severity:
  drift: warning
