"""Lets `python -m sapwood` stand for the command."""

from sapwood.cli.main import main

raise SystemExit(main())
