"""DICOM as it leaves a hospital: files, their headers, series, and pixels."""
