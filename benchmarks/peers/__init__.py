"""What we are compared with: other trainers on our features, and three small baselines."""
