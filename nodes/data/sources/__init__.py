"""The sources that data nodes describe: `tables`, `images`, `series`, `toys` and `described` inputs."""
