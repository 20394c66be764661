"""Entry point for `python -m countbridge`."""

from countbridge._cli.main import main

raise SystemExit(main())
