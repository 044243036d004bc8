"""How far apart population models are, and how many detections tell them apart (O'Shaughnessy 2013)."""
