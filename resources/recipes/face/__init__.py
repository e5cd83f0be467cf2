"""How the `face` and `face68` models are made from ICT-FaceKit."""
