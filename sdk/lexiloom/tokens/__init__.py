"""From text to tokens: pipeline specs, the stages that they name, and tokens in bulk."""
