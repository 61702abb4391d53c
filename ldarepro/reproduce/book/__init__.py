"""Execute the chapters with papermill, and build the site."""
