"""ALPACA (Porto, Rolfe and Maga 2021) with one template, against our placing of the same skull.

SlicerMorph's module runs only inside 3D Slicer, so this follows its recipe and defaults on the
packages that it uses. Nearly all the time is spent in those packages, unchanged. `--quick` thins
the clouds and cuts the iterations, and so only shows that the recipe runs.
"""

import ctypes
import sys
import time
from dataclasses import dataclass
from importlib.metadata import files

import numpy as np
import pyvista
from scipy.interpolate import RBFInterpolator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from vtkmodules.vtkFiltersPoints import vtkPCANormalEstimation, vtkVoxelGrid

import facemark
from facemark.geometry.alignment import Similarity
from tests.benchmarks.speed.table import Row, median_seconds

# Two labelled crania that are whole down to the upper teeth. The model never saw the target.
TEMPLATE, TARGET = "crania/train/c013.nrrd", "crania/test/c029.nrrd"
_GOOD_FIT = 0.99


@dataclass(frozen=True)
class Effort:
    density: float = 0.8  # gives the 5,000 to 6,000 points that its manual asks for; 1 gives 9,000
    ransac_trials: int = 1_000_000
    cpd_iterations: int = 100


def rows(inputs):
    itk = _import_itk()
    template, target = (facemark.read_scan(inputs.data / name) for name in (TEMPLATE, TARGET))
    known, truth = inputs.labels(template.name), inputs.labels(target.name)
    model = facemark.load_model()
    ours_seconds = median_seconds(lambda: facemark.place(target, model))
    ours = facemark.place(target, model)

    codes = tuple(np.compress(np.isfinite(known.positions[:, 0]), known.codes))
    effort = Effort(0.4, 20_000, 20) if inputs.quick else Effort()
    start = time.perf_counter()
    theirs = alpaca(itk, _mesh(template), known.observed(codes), _mesh(target), effort)
    seconds = time.perf_counter() - start

    size = f"{len(target.surface.triangles):,} triangles"
    yield Row("Loaded surface to landmarks, warm", size, ours_seconds, seconds, "ALPACA")
    errors = np.linalg.norm(
        np.array([ours.observed(codes), theirs]) - truth.observed(codes), axis=2
    )
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    ours_mm, theirs_mm = errors.mean(axis=1)
    what = f"Mean distance from {errors.shape[1]} model-labelled points"
    yield Row(what, size, ours_mm, theirs_mm, "ALPACA", unit="mm")


def alpaca(itk, template, landmarks, target, effort):
    """The template's landmarks (L, 3) carried onto the target. Both are pyvista meshes."""
    scale, voxel = target.length / template.length, target.length / (55 * effort.density)
    template, landmarks = template.scale(scale), landmarks * scale
    (moving, moving_features), (fixed, fixed_features) = (
        _described(itk, mesh, voxel) for mesh in (template, target)
    )
    there = KDTree(fixed_features).query(moving_features)[1]
    back = KDTree(moving_features).query(fixed_features)[1]
    mutual = back[there] == np.arange(len(moving))
    matches = np.hstack([moving[mutual], fixed[there[mutual]]])

    rough = _rough_pose(itk, matches, moving, fixed, 3 * voxel, effort)
    fine = _icp(rough(moving), fixed, voxel)
    landmarks = fine(rough(landmarks))
    placed = _cpd(fine(rough(moving)), landmarks, fixed, effort)
    template.points = fine(rough(template.points))
    return _projected(template, landmarks, placed, target)


def _import_itk():
    if sys.platform == "linux":  # the RANSAC wheel needs this library, and does not look for it
        library = next(file for file in files("tbb") if file.name == "libtbb.so.12")
        ctypes.CDLL(library.locate())
    import itk

    itk.MultiThreaderBase.SetGlobalDefaultThreader(
        itk.MultiThreaderBase.ThreaderTypeFromString("POOL")
    )
    # ITK loads its parts on first use, which is no part of the method's time.
    _ = itk.Fpfh.PointFeature, itk.RANSAC, itk.PointSet, itk.Similarity3DTransform
    return itk


def _mesh(scan):
    return pyvista.PolyData.from_regular_faces(scan.surface.vertices, scan.surface.triangles)


def _described(itk, mesh, voxel):
    """One point (N, 3) a voxel, and its fast point feature histogram (N, 33)."""
    grid, estimation = vtkVoxelGrid(), vtkPCANormalEstimation()
    grid.SetInputData(mesh)
    grid.SetConfigurationStyleToLeafSize()
    grid.SetLeafSize(voxel, voxel, voxel)
    estimation.SetInputConnection(grid.GetOutputPort())
    estimation.SetSampleSize(30)
    estimation.SetNormalOrientationToPoint()
    estimation.Update()
    cloud = pyvista.wrap(estimation.GetOutput())

    def point_set(vectors):
        result = itk.PointSet[itk.F, 3].New()
        result.SetPoints(itk.vector_container_from_array(np.array(vectors, "f4").ravel()))
        return result

    histograms = itk.Fpfh.PointFeature.MF3MF3.New()
    points, normals = point_set(cloud.points), point_set(cloud.point_data.active_normals)
    histograms.ComputeFPFHFeature(points, normals, 5 * voxel, 100)
    features = itk.array_from_vector_container(histograms.GetFpfhFeature())
    return np.array(cloud.points, float), features.reshape(33, -1).T


def _rough_pose(itk, matches, moving, fixed, reach, effort):
    """A rigid RANSAC, then up to ten with scaling until the clouds fit."""
    rng, count, tree = np.random.default_rng(0), min(len(moving), len(fixed)), KDTree(fixed)
    clouds = np.hstack([rng.permutation(cloud)[:count] for cloud in (moving, fixed)])
    tried = []
    for rigid in (True, *[False] * 10):
        pose = _ransac(itk, matches, clouds, reach, rigid, effort.ransac_trials)
        tried.append((np.mean(tree.query(pose(moving))[0] < reach), pose))
        if tried[-1][0] >= _GOOD_FIT:
            break
    return max(tried, key=lambda each: each[0])[1]


def _ransac(itk, matches, clouds, reach, rigid, trials):
    pair = itk.Point[itk.D, 6]
    kind = (itk.VersorRigid3DTransform if rigid else itk.Similarity3DTransform)[itk.D]
    data, whole, found = itk.vector[pair](), itk.vector[pair](), itk.vector.D()
    for vector, table in ((data, matches), (whole, clouds)):
        for row in table.tolist():
            vector.push_back(row)
    estimator = itk.Ransac.LandmarkRegistrationEstimator[6, kind].New()
    estimator.SetMinimalForEstimate(3)
    estimator.SetAgreeData(whole)
    estimator.SetDelta(reach)
    search = itk.RANSAC[pair, itk.D, kind].New()
    search.SetData(data)
    search.SetAgreeData(whole)
    search.SetParametersEstimator(estimator)
    search.SetCheckCorresspondenceDistance(rigid)
    search.SetCheckCorrespondenceEdgeLength(0.9)
    threads = itk.MultiThreaderBase.GetGlobalDefaultNumberOfThreads()
    search.SetNumberOfThreads(threads)
    search.SetMaxIteration(trials // threads)
    search.Compute(found, 0.99)

    # ITK's parameters: a versor, a shift, for a similarity its scale, and last the centre.
    versor, shift, scale, centre = np.split(np.array(list(found)), [3, 6, 6 if rigid else 7])
    turn = Rotation.from_quat([*versor, np.sqrt(max(0, 1 - versor @ versor))]).as_matrix()
    return lambda points: scale.prod() * (points - centre) @ turn.T + centre + shift


def _icp(moving, fixed, voxel):
    """Point to plane."""
    tree = KDTree(fixed)
    patches = (
        fixed[near] - fixed[near].mean(0) for near in tree.query_ball_point(fixed, 2 * voxel)
    )
    normals = np.array([np.linalg.eigh(patch.T @ patch)[1][:, 0] for patch in patches])
    turn, shift, last = np.eye(3), np.zeros(3), np.inf
    for _ in range(30):
        moved = moving @ turn.T + shift
        gaps, nearest = tree.query(moved)
        close = gaps < 1.5 * voxel
        points, goals, planes = moved[close], fixed[nearest[close]], normals[nearest[close]]
        system = np.hstack([np.cross(points, planes), planes])
        step = np.linalg.lstsq(system, np.vecdot(goals - points, planes))[0]
        nudge = Rotation.from_rotvec(step[:3]).as_matrix()
        turn, shift = nudge @ turn, nudge @ shift + step[3:]
        if abs(last - (last := gaps[close].mean())) < 1e-6:
            break
    return Similarity.of(turn, shift=shift)


def _cpd(moving, landmarks, fixed, effort):
    """Coherent point drift in a box of side 25, with the landmarks riding along."""
    from cpdalp import DeformableRegistration

    stretch = 25 / np.ptp(fixed, axis=0)
    drift = DeformableRegistration(
        X=fixed * stretch,
        Y=np.vstack([moving, landmarks]) * stretch,
        alpha=2,
        beta=2,
        low_rank=True,
        max_iterations=effort.cpd_iterations,
        tolerance=0.001,
    )
    return drift.register()[0][-len(landmarks) :] / stretch


def _projected(template, landmarks, placed, target):
    """Onto the target along the warped template's normals: outwards, inwards, or else nearest."""
    template.points = RBFInterpolator(landmarks, placed, kernel="linear", degree=1)(template.points)
    normals = template.point_normals[KDTree(template.points).query(placed)[1]]
    results = []
    for point, normal in zip(placed, 0.01 * target.length * normals, strict=True):
        outer, inner = (target.ray_trace(point, point + way)[0] for way in (normal, -normal))
        nearest = target.points[target.find_closest_point(point)]
        results.append([*outer[::-1], *inner, nearest][0])
    return np.array(results)
