"""Images in, faces out. It knows nothing of video, windows or terminals."""
