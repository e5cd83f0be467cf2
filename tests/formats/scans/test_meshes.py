import re
import struct

import numpy as np
import pytest
import pyvista
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.formats.scans.meshes import text
from facemark.formats.scans.meshes.raw import RawMesh, repair
from facemark.formats.scans.table import SCAN_ENDINGS, WRITTEN_ENDINGS, read_scan, write_surface
from tests.formats.scans.phantoms import enclosed, is_closed
from tests.formats.scans.samples import BALL, COLOURS, MESHES, TEXT_MESHES

SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
POINTS = np.array([[1.5, -2.25, 3], [4, 5.5, 6], [-7, 8, 9.125], [0.5, 0, 2]])


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_scan(folder / name)


def assert_is_the_ball(surface):
    assert (len(surface.vertices), len(surface.triangles)) == (len(BALL.vertices), len(BALL.faces))
    assert is_closed(surface)
    assert enclosed(surface) == pytest.approx(BALL.volume, rel=1e-4)
    assert surface.vertices.mean(axis=0) == pytest.approx(BALL.vertices.mean(axis=0), abs=1e-3)


@pytest.mark.parametrize("name", MESHES)
def test_what_other_programs_write(name, tmp_path):
    scan = read(tmp_path, name.upper(), MESHES[name])
    assert_is_the_ball(scan.surface)
    assert (scan.frame, scan.unit, scan.notes) == (None, None, ())
    if name.endswith((".ply", ".obj", ".glb", ".vtp")):
        assert np.array_equal(scan.surface.colours, COLOURS)


@pytest.mark.parametrize("name", TEXT_MESHES)
@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b" \n\n  "),
        lambda data: data.replace(b" ", b"\t"),
        lambda data: b"\xef\xbb\xbf" + data.rstrip(),
        lambda data: re.sub(rb"(\d)\.(\d)", rb"\1,\2", data),
        bytes.upper,
    ],
    ids=["crlf", "cr", "blank lines", "tabs", "marked, no last line end", "commas", "upper case"],
)
def test_text_as_other_systems_save_it(name, change, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    assert_is_the_ball(read(tmp_path, name, change(MESHES[name])).surface)


@pytest.mark.parametrize("name", MESHES)
@pytest.mark.parametrize("kept", [0.01, 0.3, 0.5, 0.68])
def test_a_mesh_cut_short_is_an_error(name, kept, tmp_path, capfd):
    with pytest.raises(FacemarkError, match=f"^{name} "):
        read(tmp_path, name, MESHES[name][: int(kept * len(MESHES[name]))])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", WRITTEN_ENDINGS)
@pytest.mark.parametrize("frame", [None, Frame.LPS, Frame.RAS])
def test_what_is_written_reads_back_here_and_in_vtk(ending, frame, tmp_path):
    path = tmp_path / f"ball{ending}"
    write_surface(Surface(np.array(BALL.vertices), np.array(BALL.faces), COLOURS), path, frame)
    scan = read_scan(path)
    assert_is_the_ball(scan.surface)
    assert scan.frame == frame
    assert ending == ".stl" or np.array_equal(scan.surface.colours, COLOURS)
    assert pyvista.read(path).volume == pytest.approx(BALL.volume, rel=1e-4)


@pytest.mark.parametrize("ending", [".ply", ".obj", ".vtk", ".vtp"])
def test_point_clouds_read_back(ending, tmp_path):
    write_surface(Surface(POINTS, np.empty((0, 3), int)), tmp_path / f"a{ending}")
    surface = read_scan(tmp_path / f"a{ending}").surface
    assert np.array_equal(surface.vertices, POINTS)
    assert surface.triangles.shape == (0, 3)


@given(st.integers(0, 2**32 - 1))
def test_repair_undoes_any_mess(seed):
    random = np.random.default_rng(seed)
    soup = np.array(BALL.vertices)[BALL.faces]
    repeated = np.roll(soup[random.integers(len(soup), size=9)], 1, axis=1)[:, ::-1]
    flat = soup[:5][:, [0, 0, 1]]
    unseen = soup[:4].copy()
    unseen[:, random.integers(3), random.integers(3)] = [np.nan, np.inf, -np.inf, 3e38]
    corners = np.concatenate([random.permutation([*soup, *flat, *unseen]), repeated]).reshape(-1, 3)
    stray = np.vstack([corners, [1e6, 0, 0]]).astype(random.choice(["f4", "f8"]))
    assert_is_the_ball(repair(RawMesh(stray, np.arange(len(corners)).reshape(-1, 3))))


@pytest.mark.parametrize(
    "name", ["skulls/artisynth-skull.ply", "faces/real/james.ply", "mice/test/C3H_HEOUJ.vtp"]
)
def test_real_meshes_agree_with_vtk(name, shared_data):
    surface = read_scan(shared_data / name).surface
    ours = pyvista.PolyData.from_regular_faces(surface.vertices, surface.triangles)
    theirs = pyvista.read(shared_data / name)
    assert (ours.area, *ours.bounds) == pytest.approx((theirs.area, *theirs.bounds), rel=1e-3)


def test_big_endian_ply_with_mixed_faces(tmp_path):
    header = (
        "ply\nformat binary_big_endian 1.0\ncomment SPACE=RAS\nelement vertex 4\n"
        "property double x\nproperty double y\nproperty double z\nelement face 2\n"
        "property list ushort uint vertex_index\nproperty float quality\nend_header\n"
    )
    faces = struct.pack(">H3If", 3, 0, 1, 3, 0.5) + struct.pack(">H4If", 4, 0, 1, 2, 3, 0.5)
    scan = read(tmp_path, "a.ply", header.encode() + POINTS.astype(">f8").tobytes() + faces)
    assert np.array_equal(scan.surface.vertices, POINTS)
    assert scan.surface.triangles.tolist() == [[0, 1, 3], [0, 1, 2], [0, 2, 3]]
    assert scan.frame == Frame.RAS


def test_binary_stl_that_begins_with_solid(tmp_path):
    scan = read(tmp_path, "a.stl", b"solid SPACE=LPS".ljust(80) + MESHES["binary.stl"][80:])
    assert_is_the_ball(scan.surface)
    assert scan.frame == Frame.LPS


def test_vtk_strips_and_unstructured_grids(tmp_path):
    pyvista.wrap(BALL).strip().save(tmp_path / "strips.vtk")
    pyvista.wrap(BALL).cast_to_unstructured_grid().save(tmp_path / "grid.vtk")
    assert_is_the_ball(read_scan(tmp_path / "strips.vtk").surface)
    assert_is_the_ball(read_scan(tmp_path / "grid.vtk").surface)


def test_a_legacy_vtk_with_decimal_commas_and_arrays_of_its_own(tmp_path):
    start, end = MESHES["old.vtk"].split(b"POINTS")
    field = b"FIELD f 1\nPOINTS_SEEN 1 1 int\n7\n"
    content = (start + field + b"POINTS" + end.replace(b".", b",")).replace(b"\n", b"\r\n")
    assert_is_the_ball(read(tmp_path, "a.vtk", content).surface)


def test_obj_with_several_textures(tmp_path):
    (tmp_path / "Maps").mkdir()
    Image.new("RGB", (4, 2), "red").save(tmp_path / "left cheek.png")
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "Maps" / "B.PNG")
    (tmp_path / "my face.mtl").write_text(
        "newmtl a\nmap_Kd -s 1 1 1 left cheek.png\nnewmtl b\nmap_Kd C:\\old\\maps\\b.png\n"
        "newmtl c\nmap_Kd gone.jpg\n"
    )
    faces = (
        "usemtl b\nf 1/1 1/1 2/2\nf 1/4 2/3 3/2\nusemtl a\nf -4/-4/1 -2/-2/1 -1/-1/1\n"
        "usemtl c\nf 1/1 2/2 4/4\nusemtl none\nf 2//1 3//1 4//1\n"
    )
    scan = read(tmp_path, "a.obj", f"mtllib my face.mtl\n{SQUARE}{faces}")
    red, blue = scan.surface.textures
    assert (red.image.shape, red.image[0, 0].tolist()) == ((2, 4, 3), [255, 0, 0])
    assert (red.triangles.tolist(), red.uv.tolist()) == ([1], [[[0, 0], [1, 1], [0, 1]]])
    assert (blue.triangles.tolist(), blue.uv.tolist()) == ([0], [[[0, 1], [1, 1], [1, 0]]])
    assert len(scan.surface.triangles) == 4
    assert scan.notes[0].startswith("1 of the texture images could not be shown")


@pytest.mark.parametrize("normal", ["", "/1"])
def test_obj_whose_corners_are_all_alike(normal, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    (tmp_path / "a.mtl").write_text("newmtl my skin\nmap_Kd a.png\n")
    face = f"f 1/4{normal} 2/3{normal} 3/2{normal} 4/1{normal}"
    surface = read(tmp_path, "a.obj", f"mtllib a.mtl\n{SQUARE}usemtl my skin\n{face}").surface
    assert surface.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert surface.textures[0].uv.tolist() == [[[0, 1], [1, 1], [1, 0]], [[0, 1], [1, 0], [0, 0]]]


def test_a_texture_is_not_fetched_from_outside_the_folder(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "private.png")
    (folder := tmp_path / "scan").mkdir()
    for name in ("../private.png", tmp_path / "private.png"):
        (folder / "a.mtl").write_text(f"newmtl a\nmap_Kd {name}\n")
        scan = read(folder, "a.obj", f"mtllib a.mtl\n{SQUARE}usemtl a\nf 1/1 2/2 3/3 4/4\n")
        assert scan.surface.textures == ()


def test_ply_with_a_texture(tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "skin.png")
    scan = read(
        tmp_path,
        "a.ply",
        "ply\nformat ascii 1.0\ncomment TextureFile skin.png\nelement vertex 3\nproperty float x\n"
        "property float y\nproperty float z\nelement face 1\nproperty list uchar int vertex_indices"
        "\nproperty list uchar float texcoord\nend_header\n0 0 0\n1 0 0\n0 1 0\n"
        "3 0 1 2 6 0 0 1 0 0.5 1\n",
    )
    assert scan.surface.textures[0].uv.tolist() == [[[0, 0], [1, 0], [0.5, 1]]]


def test_glb_applies_its_scene_and_keeps_its_texture(tmp_path):
    uv = np.random.default_rng(0).random((len(BALL.vertices), 2))
    visual = trimesh.visual.TextureVisuals(uv, image=Image.new("RGB", (2, 2), "red"))
    mirrored = trimesh.Trimesh(BALL.vertices * [-0.5, 1, 1], BALL.faces[:, ::-1], visual=visual)
    scene = trimesh.Scene()
    scene.add_geometry(mirrored, transform=np.diag([-2.0, 1, 1, 1]))
    surface = read(tmp_path, "a.glb", scene.export(file_type="glb")).surface
    assert_is_the_ball(surface)
    assert surface.textures[0].uv == pytest.approx(uv[surface.triangles], abs=1e-6)


def test_the_unit_that_mimics_states(tmp_path):
    comment = "# vertex coordinates are measured in units, where 1 unit = 1000.000000 mm\n"
    scan = read(tmp_path, "a.obj", f"{comment}{SQUARE}f 1 2 3 4\n")
    assert (scan.unit, scan.surface.vertices.max()) == ("m", 1)


def test_an_obj_cut_at_a_line_end_is_an_error(tmp_path):
    write_surface(Surface(np.array(BALL.vertices), np.array(BALL.faces)), tmp_path / "a.obj")
    counted, plain = (tmp_path / "a.obj").read_bytes(), MESHES["text.obj"]
    write_surface(Surface(np.array(BALL.vertices), np.empty((0, 3), int)), tmp_path / "a.obj")
    cloud = (tmp_path / "a.obj").read_bytes()
    for content, lost in ((counted, 1), (cloud, 1), (plain, len(BALL.faces) // 2)):
        with pytest.raises(FacemarkError, match="cut short"):
            read(tmp_path, "a.obj", b"".join(content.splitlines(keepends=True)[:-lost]))


@pytest.mark.parametrize(
    ("header", "line", "decimal"),
    [
        ("", "{x} {y} {z}", "."),
        ("4\n", "{x}\t{y}\t{z}\t0.1\t0.2\t0.9", ","),
        ("Scan of 3 May\n\n//X,Y,Z\n", "{x},{y},{z}", "."),
        ("", "{x}, {y}, {z}", "."),
        ("x;y;z\n", '"{x}";"{y}";"{z}";', ","),
        ("Z (mm),Y (mm),X (mm)\n", "{z},{y},{x}", "."),
        ("", "{n} {x} {y} {z}", "."),
    ],
)
def test_xyz_layouts(header, line, decimal, tmp_path):
    cells = [[str(number).replace(".", decimal) for number in point] for point in POINTS]
    lines = [line.format(n=n, x=x, y=y, z=z) for n, (x, y, z) in enumerate(cells)]
    surface = read(tmp_path, "a.xyz", header + "\n".join(lines)).surface
    assert np.array_equal(surface.vertices, POINTS)
    assert surface.colours is None


def test_xyz_with_colours(tmp_path):
    content = "".join(f"{x} {y} {z} 0.3 200 100 0\n" for x, y, z in POINTS)
    assert read(tmp_path, "a.xyz", content).surface.colours.tolist() == [[200, 100, 0]] * 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 2 3\n4 5 6\n7 8 9\n1 1 1\n2 2", "point 5 has 2 numbers"),
        ("5\n1 2 3\n4 5 6\n7 8 9\n1 1 1\n", "announces 5 points, and it holds 4"),
        ("1 2 3\n4 five 6\n", "'five' where a number should be"),
        ("x,y,z\nn/a,2,3\n4,5,6\n", "without three numbers in line 2"),
        ("1;2;3;4\n4;;6;7\n", "empty cell in line 2"),
        ("1,5,2,25,3,5\n" * 4, "commas both between and within"),
    ],
)
def test_xyz_faults_are_named(content, cause, tmp_path):
    with pytest.raises(FacemarkError, match=cause):
        read(tmp_path, "a.xyz", content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", "ply\nformat ascii 1.0\nelement face 4000000000\nend_header\n"),
        ("a.off", "OFF\n3 4000000000 0\n"),
        ("a.stl", bytes(80) + struct.pack("<I", 4_000_000_000)),
        ("a.vtk", "# vtk 3\n\nASCII\nDATASET POLYDATA\nPOINTS 4000000000 float\n"),
        ("a.vtp", '<VTKFile><PolyData><Piece NumberOfPoints="4000000000"/></PolyData></VTKFile>'),
        (
            "a.glb",
            b"glTF" + struct.pack("<4I", 2, 0, 36, 0) + b'{"accessors":[{"count":4000000000}]}',
        ),
    ],
)
def test_a_header_above_the_limits_is_refused(name, content, tmp_path):
    with pytest.raises(FacemarkError, match=r"claims 4,000,000,000 \w+, above the limit"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("ending", [*SCAN_ENDINGS, ".txt"])
def test_what_is_not_a_scan_gets_one_sentence(ending, tmp_path, capfd):
    with pytest.raises(FacemarkError, match=rf"^a\{ending} does not exist\.$"):
        read_scan(tmp_path / f"a{ending}")
    for content in (b"", b"Dear colleague,\n" * 20, np.random.default_rng(0).bytes(5000)):
        with pytest.raises(FacemarkError, match=rf"^a\{ending} [^\n]+\.$"):
            read(tmp_path, f"a{ending}", content)
    assert capfd.readouterr() == ("", "")


def ply(form, vertex, face, counts, body):
    lines = ["ply", f"format {form} 1.0", "comment TextureFile a.png", "comment TextureFile b.png"]
    for name, count, properties in zip(("vertex", "face"), counts, (vertex, face), strict=True):
        lines += [f"element {name} {count}", *(f"property {p}" for p in properties.split(","))]
    return "\n".join([*lines, "end_header\n"]).encode() + body


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize("last", [[0, 2, 3], [0, 2, 3, 1]], ids=["triangles", "mixed"])
def test_a_ply_keeps_all_that_it_holds(form, last, tmp_path):
    """Double precision far from the origin, colours from 0 to 1, and a second image."""
    Image.new("RGB", (2, 2), "red").save(tmp_path / "a.png")
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "b.png")
    points = POINTS + 4_000_000.001
    rows = [("<3d3f", *point, 1, 0.2, 0) for point in points]
    for image, face in enumerate([[0, 1, 3], last]):
        size, uv = len(face), np.ravel([(corner / 4, 1) for corner in face])
        rows.append((f"<B{size}iB{2 * size}fi", size, *face, 2 * size, *uv, image))
    text = "".join(" ".join(map(str, row[1:])) + "\n" for row in rows).encode()
    body = text if form == "ascii" else b"".join(struct.pack(*row) for row in rows)
    vertex = "double x,double y,double z,float r,float g,float b"
    face = "list uchar int vertex_indices,list uchar float texcoord,int texnumber"
    surface = read(tmp_path, "a.ply", ply(form, vertex, face, (4, 2), body)).surface
    assert np.array_equal(surface.vertices, points)
    assert surface.colours.tolist() == [[255, 51, 0]] * 4
    red, blue = surface.textures
    assert (red.triangles.tolist(), blue.image[0, 0].tolist()) == ([0], [0, 0, 255])
    assert np.array_equal(blue.uv[..., 0] * 4, surface.triangles[1:])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.off", "COFF\n4 2 0\n" + "{} 9 9 9 255\n" * 4 + "3 0 1 2 255 0 0\n3 000 002 003\n"),
        ("a.obj", "v {} 1.0\nv {}\nv {} 1 0 0\nv {}\nvt 0.5\nl 1 2\nf 01 02 03 # a\nf 1 3 \\\n4"),
        ("a.obj", "v {}\n" * 4 + "v -1.#IND 0 0\nvn 0 0 1\nf 1//9999999 2//1 3//1 4//1\nf 1 2 5\n"),
    ],
)
def test_lines_with_more_than_vtk_expects(name, content, tmp_path):
    lines = (" ".join(f"{number:+.5E}" for number in point) for point in POINTS)
    surface = read(tmp_path, name, content.format(*lines)).surface
    assert np.array_equal(surface.vertices, POINTS)
    assert surface.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_a_binary_stl_with_a_facet_that_is_not_a_number(tmp_path):
    whole = MESHES["binary.stl"]
    unseen = np.full(12, np.nan, "<f4").tobytes() + bytes(2)
    content = whole[:80] + struct.pack("<I", len(BALL.faces) + 1) + whole[84:] + unseen + b"\r\n"
    assert_is_the_ball(read(tmp_path, "a.stl", content).surface)
