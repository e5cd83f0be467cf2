"""The least that any program does between a DICOM folder and a network: the bare floor."""

import sys

import SimpleITK
import torch  # noqa: F401
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

image = SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(sys.argv[1]))
grid = vtkImageData()
grid.SetDimensions(image.GetSize())
grid.GetPointData().SetScalars(numpy_to_vtk(SimpleITK.GetArrayViewFromImage(image).ravel()))
edges = vtkFlyingEdges3D()
edges.SetInputData(grid)
edges.SetValue(0, 300)
edges.ComputeNormalsOff()
edges.ComputeScalarsOff()
edges.Update()
print(edges.GetOutput().GetNumberOfCells(), "triangles")
