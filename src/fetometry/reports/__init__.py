"""Overlays, tables, the HTML report and the DICOM structured report."""
