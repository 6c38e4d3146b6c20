"""The `sparksim` command. Each command imports what it needs only when it runs, to keep start-up short."""
