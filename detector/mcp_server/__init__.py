"""`detector mcp`: the answers of the query layer as tools for an agent. Only this package needs the extra `mcp`."""
