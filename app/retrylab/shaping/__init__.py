"""The conditions, acting in real time on any asyncio byte stream. It knows no HTTP library."""
