"""Carrying what is marked on some scans to another, with no training and no torch.

Landmarks that both scans have anchor a smooth fit of one surface to the other. Lengths are in
sizes: the root-mean-square radius of the marked scan's anchors, about 70 mm on a skull.
"""
