# A Franka Emika Panda arm, bolted down, that presses its tool point on a table with the force
# given as the reference `press`. Try `phyz sim panda --scenario press`.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: package://example-robot-data/robots/panda_description/urdf/panda.urdf
      floating_base: false
      armature: 0.1
      locked_joints: [panda_finger_joint1]
    actuation:
      joints:
        - panda_joint1
        - panda_joint2
        - panda_joint3
        - panda_joint4
        - panda_joint5
        - panda_joint6
        - panda_joint7
    joints:
      panda_joint2: {stance: 0.1}
      panda_joint4: {stance: -2.5}
      panda_joint6: {stance: 2.6}
      panda_joint7: {stance: 0.785}
    contacts:
      names: [tool]
      tool: {type: point, frame: panda_hand_tcp, radius: 0.01, normal: [0.0, 0.0, 1.0]}
    tasks:
      press: {type: force, contact: tool, weight: 1.0}
      hand: {type: frame, frame: panda_hand_tcp, position_axes: "", weight: 0.1, kp: 100.0}
      posture: {type: posture, weight: 1.0e-3, kp: 50.0}
