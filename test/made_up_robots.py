"""URDFs of robots that the package has never seen. Their names say nothing of their parts."""

from itertools import count

X, Y, Z = "1 0 0", "0 1 0", "0 0 1"


class Builder:
    def __init__(self, mass, size, meshes):
        self.parts, self.numbers, self.meshes = [], count(), meshes
        self.root = self.link(mass, size, shape=f'<box size="{size} {size / 2} {size / 4}"/>')

    def link(self, mass, size, at="0 0 0", shape="", shape_at="0 0 0"):
        name, moment = f"n{next(self.numbers)}", mass * size**2 / 12
        if shape and self.meshes:
            shape = '<mesh filename="package://absent/part.stl"/>'
        collision = f'<origin xyz="{shape_at}"/><geometry>{shape}</geometry>'
        self.parts.append(
            f'<link name="{name}"><inertial><origin xyz="{at}"/><mass value="{mass}"/>'
            f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>'
            f"</inertial>{f'<collision>{collision}</collision>' if shape else ''}</link>"
        )
        return name

    def joint(self, parent, child, at, axis, span=(-1.5, 1.5), effort=60, rpy="0 0 0"):
        self.parts.append(
            f'<joint name="to_{child}" type="revolute"><parent link="{parent}"/>'
            f'<child link="{child}"/><origin xyz="{at}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            f'<limit lower="{span[0]}" upper="{span[1]}" effort="{effort}" velocity="20"/></joint>'
        )
        return child

    def text(self):
        return '<robot name="made_up">\n' + "\n".join(self.parts) + "\n</robot>\n"


def crawler(pairs=2, scale=1.0, effort=60, meshes=False, wheels=False):
    """Legs of 2 x 0.2 m that end in balls of 0.025 m, times `scale`. There is no foot link."""
    s, mass = scale, scale**3
    robot = Builder(8 * mass, 0.5 * s, meshes)
    for pair in range(pairs):
        for side in (1, -1):
            place = f"{s * (0.25 - 0.5 * pair / (pairs - 1))} {0.1 * s * side} 0"
            hip = robot.joint(robot.root, robot.link(0.4 * mass, 0.1 * s), place, X, effort=effort)
            thigh = robot.link(0.6 * mass, 0.2 * s, f"0 0 {-0.1 * s}")
            robot.joint(hip, thigh, f"0 {0.05 * s * side} 0", Y, effort=effort)
            ball, tip = f'<sphere radius="{0.025 * s}"/>', f"0 0 {-0.2 * s}"
            shank = robot.link(0.2 * mass, 0.2 * s, f"0 0 {-0.1 * s}", ball, tip)
            robot.joint(thigh, shank, tip, Y, (-2.6, -0.3), effort)
            if wheels:  # with the inertia of a disc of the same radius
                wheel = robot.link(0.5, 0.08 * 6**0.5, shape='<sphere radius="0.08"/>')
                robot.joint(shank, wheel, tip, Y)
                robot.parts[-1] = robot.parts[-1].replace("revolute", "continuous")
    return robot.text()


def walker(toes=False, ankle_roll=True, turned_feet=False, meshes=False, knee=(0, 2.4)):
    """Soles of 0.2 x 0.1 m, centred 0.03 m ahead of the ankles and 0.06 m below them."""
    robot = Builder(25, 0.4, meshes)
    for side in (1, -1):
        link = robot.root
        steps = [(f"0 {0.1 * side} -0.1", Z), ("0 0 0", X), ("0 0 0", Y), ("0 0 -0.35", Y)]
        steps += [("0 0 -0.35", Y)] * ankle_roll
        for number, (at, axis) in enumerate(steps):
            child = robot.link(1.5, 0.2, "0 0 -0.15" if number in (2, 3) else "0 0 0")
            link = robot.joint(link, child, at, axis, knee if number == 3 else (-1.2, 1.2), 150)
        at, axis = ("0 0 0", X) if ankle_roll else ("0 0 -0.35", Y)
        if turned_feet:  # the foot's z axis points forward, and its x axis down
            foot = robot.link(1, 0.2, "0.04 0 0.03", '<box size="0.04 0.1 0.2"/>', "0.04 0 0.03")
            robot.joint(link, foot, at, Z, rpy="0 1.5707963267949 0")
        else:
            foot = robot.link(1, 0.2, "0.03 0 -0.04", '<box size="0.2 0.1 0.04"/>', "0.03 0 -0.04")
            robot.joint(link, foot, at, axis)
        if toes:
            robot.joint(foot, robot.link(0.1, 0.05), "0.1 0 -0.04", Y)
    return robot.text()
