"""Small URDFs, written for each test."""

from types import SimpleNamespace

import pytest


def link(name, mass=1.0, inertia="0.02 0.03 0.04", origin='xyz="0.1 0 -0.1"'):
    xx, yy, zz = inertia.split()
    moments = f'ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"'
    body = f'<inertial><origin {origin}/><mass value="{mass}"/><inertia {moments}/></inertial>'
    return f'<link name="{name}">{body if mass else ""}</link>\n'


def joint(name, parent, child, kind="revolute", axis="0 1 0", rpy="0 0 0", effort=10, more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0 0.1 -0.3" rpy="{rpy}"/><axis xyz="{axis}"/>{more}'
        f'<limit effort="{effort}" velocity="5" lower="-2" upper="2"/></joint>\n'
    )


def robot(*parts):
    return f'<robot name="sample">\n{"".join(parts)}</robot>\n'


def chain(count):
    links = (link(f"l{i}") for i in range(count + 1))
    return robot(*links, *(joint(f"j{i}", f"l{i}", f"l{i + 1}") for i in range(count)))


def leg(thigh=None, shin=None, knee=None, more=""):
    """A body with a hip and a knee. Its parts may be replaced."""
    links = link("body") + (thigh or link("thigh")) + (shin or link("shin"))
    return robot(links, joint("hip", "body", "thigh"), knee or joint("knee", "thigh", "shin"), more)


@pytest.fixture
def xml():
    return SimpleNamespace(link=link, joint=joint, robot=robot, chain=chain, leg=leg)
