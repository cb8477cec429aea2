import pytest

from paraaf_keras.structures.loading import load_structure

STEEL = "[sections.steel]\nyoungs_modulus = 210e9\ndensity = {density}\nwidth = 0.1\ndepth = 0.02\n"


@pytest.fixture
def load(tmp_path):
    """Load a structure from the text of its file."""

    def load(text):
        path = tmp_path / "structure.toml"
        path.write_text(text, encoding="utf-8")
        return load_structure(path)

    return load


@pytest.fixture
def beam(load):
    """A steel strip 2 m long, 100 by 20 mm."""

    def beam(
        supports='{ at = 0, type = "fixed" }',
        elements=20,
        modes=3,
        density=7850,
        top="",
        tables="",
        at=(0.4, 0.8, 1.2, 1.8),
    ):
        sensors = ", ".join(f'{{ name = "S{x}", at = {x}, direction = "y" }}' for x in at)
        return load(
            f"modes = {modes}\n{top}\nsupports = [{supports}]\nsensors = [{sensors}]\n"
            f'members = [{{ from = 0, to = 2, section = "steel", elements = {elements} }}]\n'
            f"{STEEL.format(density=density)}{tables}"
        )

    return beam


@pytest.fixture
def building(load):
    """A uniform shear building of 2 kg floors and 800 N/m storeys."""

    def building(storeys, modes, top="", sensors=True):
        listed = "".join(f'{{ name = "F{floor}", floor = {floor} }},' for floor in range(1, storeys * sensors + 1))
        rows = "{ mass = 2, stiffness = 800 }," * storeys
        return load(f"modes = {modes}\n{top}\nstoreys = [{rows}]\nsensors = [{listed}]")

    return building


@pytest.fixture(scope="session")
def mixed():
    return load_structure("frame7-mixed")
