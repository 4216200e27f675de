import signal

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would then hang.
signal.signal(signal.SIGINT, signal.default_int_handler)
