"""The station's page. Only `settings` may be imported without the extra `web`."""
