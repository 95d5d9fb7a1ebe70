"""MiniGrid worlds: their states, rollouts, labels and frames."""
