"""How long every feature takes, through the API and as a command."""
