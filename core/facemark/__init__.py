"""Anatomical landmarks on head CT, skull meshes and face scans."""
