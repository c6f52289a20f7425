"""The function that is minimised: the likelihood and its losses, and the regulariser."""
