"""A climb: how it starts, and each move from picking a site to keeping an improvement."""
