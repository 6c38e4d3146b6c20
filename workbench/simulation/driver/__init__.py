"""The driver program: a scenario's jobs and faults acted out, or a user's `async def main`."""
