"""The networks, their losses and the heatmap decoder, in plain PyTorch."""
