"""The `bert` predictor: fine-tuning a checkpoint for a task, and running one that is tuned (Devlin et al. 2019)."""
