"""Files to observations: recordings, manifests, archives and pasted kubectl output. No rule lives here."""
