"""The DICOM node: it receives studies, measures them, and sends their reports back."""
