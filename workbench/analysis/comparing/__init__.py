"""Why one recorded run of an application differs from another."""
