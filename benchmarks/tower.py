"""Write the file of a 40-storey braced steel space frame of 8,000 members: `python benchmarks/tower.py FILE`."""

import sys
from itertools import product
from pathlib import Path

HEIGHT, SPAN_X, SPAN_Y = 3.5, 6.0, 5.0
FLOOR_MASS = 500.0  # kg/m²
SECTIONS = {  # area, inertia, lateral inertia, torsion
    "lower": (0.12, 6e-3, 4e-3, 5e-3),
    "upper": (0.06, 2.5e-3, 1.6e-3, 2e-3),
    "beam": (0.012, 4e-4, 3e-5, 2e-6),
    "brace": (0.015, 1e-4, 1e-4, 2e-4),
}


def write_tower(
    path: Path, storeys: int = 40, lines: int = 8, rigid_floors: bool = True, beam_elements: int = 1
) -> Path:
    """A storey has `lines` by `lines` columns, beams between them, and braces in the façades' outer bays.

    Twelve modes, and three horizontal sensors a floor. Without rigid floors the tower has 15,360 degrees of freedom.
    """
    last, width, depth = lines - 1, (lines - 1) * SPAN_X, (lines - 1) * SPAN_Y
    mass = FLOOR_MASS * width * depth
    members, floors, masses, sensors = [], [], [], []

    def point(i: int, j: int, floor: int) -> list[float]:
        return [i * SPAN_X, j * SPAN_Y, floor * HEIGHT]

    def member(name: str, start: list[float], end: list[float], section: str) -> None:
        kind = ', type = "truss"' * (section == "brace") + f", elements = {beam_elements}" * (section == "beam")
        members.append(f'name = "{name}", from = {start}, to = {end}, section = "{section}"{kind}')

    for floor in range(1, storeys + 1):
        for i, j in product(range(lines), repeat=2):
            here, grid = point(i, j, floor), f"{floor}{chr(65 + i)}{j + 1}"
            member(f"column {grid}", point(i, j, floor - 1), here, "lower" if 2 * floor <= storeys else "upper")
            masses.append(f"at = {here}, mass = {mass / lines**2:.0f}")
            for axis, (k, m), bay, facade in ("x", (i + 1, j), i, j), ("y", (i, j + 1), j, i):
                if bay < last:
                    member(f"beam {grid}{axis}", here, point(k, m, floor), "beam")
                    if facade in (0, last) and 2 * bay + 1 != last:
                        member(f"brace {grid}{axis}", point(i, j, floor - 1), point(k, m, floor), "brace")
        centre = [0.48 * width, 0.51 * depth, floor * HEIGHT]
        floors.append(f"at = {centre}, mass = {mass}, inertia = {mass * (width**2 + depth**2) / 12:.0f}")
        for name, corner, axis in ("X", 0, "x"), ("Y", 0, "y"), ("T", last, "y"):
            sensors.append(f'name = "{name}{floor}", at = {point(corner, corner, floor)}, direction = "{axis}"')
    supports = [f'at = {point(i, j, 0)}, type = "fixed"' for i, j in product(range(lines), repeat=2)]
    lists = {"members": members, "supports": supports, "sensors": sensors}
    lists |= {"floors": floors} if rigid_floors else {"masses": masses}
    text = "".join(f"{key} = [\n" + "".join(f"  {{ {row} }},\n" for row in rows) + "]\n" for key, rows in lists.items())
    for name, (area, inertia, lateral, torsion) in SECTIONS.items():
        text += f"[sections.{name}]\nyoungs_modulus = 210e9\ndensity = 7850\narea = {area}\ninertia = {inertia}\n"
        text += f"lateral_inertia = {lateral}\ntorsion = {torsion}\n"
    path.write_text(f"modes = 12\n{text}")
    return path


if __name__ == "__main__":
    print(write_tower(Path(sys.argv[1])))
