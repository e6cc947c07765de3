"""Images, DICOM and video to grey frames with a scale; simulated phantoms."""
