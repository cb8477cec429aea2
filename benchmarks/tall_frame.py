"""Write the file of a 30-storey, 5-bay steel frame of 990 elements: `python benchmarks/tall_frame.py FILE`."""

import sys
from pathlib import Path

HEIGHT, SPAN = 3.5, 6.0
SECTIONS = """
[sections.column]
youngs_modulus = 210e9
density = 7850.0
area = 0.06
inertia = 2.5e-3

[sections.beam]
youngs_modulus = 210e9
density = 7850.0
area = 0.016
inertia = 9e-4
"""


def write_tall_frame(path: Path, storeys: int = 30, bays: int = 5) -> Path:
    """Ten modes. Each floor has a horizontal sensor, and a vertical one on a beam of each bay in turn."""
    members, masses, sensors = [], [], []
    for floor in range(1, storeys + 1):
        y = floor * HEIGHT
        for line in range(bays + 1):
            x = line * SPAN
            ends = f"from = [{x}, {y - HEIGHT}], to = [{x}, {y}]"
            members.append(f'name = "column {floor}.{line + 1}", {ends}, section = "column", elements = 3')
            masses.append(f"at = [{x}, {y}], mass = 8000.0")
            if line:
                ends = f"from = [{x - SPAN}, {y}], to = [{x}, {y}]"
                members.append(f'name = "beam {floor}.{line}", {ends}, section = "beam", elements = 3')
        sensors.append(f'name = "H{floor}", at = [0.0, {y}], direction = "x"')
        sensors.append(f'name = "V{floor}", at = [{floor % bays * SPAN + SPAN / 3}, {y}], direction = "y"')
    supports = [f'at = [{line * SPAN}, 0.0], type = "fixed"' for line in range(bays + 1)]
    lists = {"members": members, "supports": supports, "masses": masses, "sensors": sensors}
    text = "".join(f"{key} = [\n" + "".join(f"  {{ {row} }},\n" for row in rows) + "]\n" for key, rows in lists.items())
    path.write_text(f"modes = 10\n{text}{SECTIONS}")
    return path


if __name__ == "__main__":
    print(write_tall_frame(Path(sys.argv[1])))
