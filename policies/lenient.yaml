# Reports the same findings as the default, and fails only on errors.
extends: default
failOn: error
