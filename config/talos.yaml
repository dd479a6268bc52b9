# PAL Robotics Talos, on the URDF of the example-robot-data package.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: package://example-robot-data/robots/talos_data/robots/talos_reduced.urdf
      armature: 0.01
    actuation:
      joints:
        - leg_left_1_joint
        - leg_left_2_joint
        - leg_left_3_joint
        - leg_left_4_joint
        - leg_left_5_joint
        - leg_left_6_joint
        - leg_right_1_joint
        - leg_right_2_joint
        - leg_right_3_joint
        - leg_right_4_joint
        - leg_right_5_joint
        - leg_right_6_joint
        - torso_1_joint
        - torso_2_joint
        - arm_left_1_joint
        - arm_left_2_joint
        - arm_left_3_joint
        - arm_left_4_joint
        - arm_left_5_joint
        - arm_left_6_joint
        - arm_left_7_joint
        - gripper_left_joint
        - arm_right_1_joint
        - arm_right_2_joint
        - arm_right_3_joint
        - arm_right_4_joint
        - arm_right_5_joint
        - arm_right_6_joint
        - arm_right_7_joint
        - gripper_right_joint
        - head_1_joint
        - head_2_joint
    joints:
      leg_left_3_joint: {stance: -0.411354}
      leg_left_4_joint: {stance: 0.859395}
      leg_left_5_joint: {stance: -0.448041}
      leg_left_6_joint: {stance: -0.001708}
      leg_right_3_joint: {stance: -0.411354}
      leg_right_4_joint: {stance: 0.859395}
      leg_right_5_joint: {stance: -0.448041}
      leg_right_6_joint: {stance: -0.001708}
      torso_2_joint: {stance: 0.006761}
      arm_left_1_joint: {stance: 0.25847}
      arm_left_2_joint: {stance: 0.173046}
      arm_left_3_joint: {stance: -0.0002}
      arm_left_4_joint: {stance: -0.525366}
      arm_left_7_joint: {stance: 0.1}
      arm_right_1_joint: {stance: -0.25847}
      arm_right_2_joint: {stance: -0.173046}
      arm_right_3_joint: {stance: 0.0002}
      arm_right_4_joint: {stance: -0.525366}
      arm_right_7_joint: {stance: 0.1}
    contacts:
      names: [left_foot, right_foot]
      left_foot:
        type: flat
        frame: left_sole_link
        offset: [0.0, 0.0, 0.0]
        size: [0.2, 0.12]
        friction: 0.6
      right_foot:
        type: flat
        frame: right_sole_link
        offset: [0.0, 0.0, 0.0]
        size: [0.2, 0.12]
        friction: 0.6
    tasks:
      com: {type: com, weight: 1.0, kp: 50.0}
      base: {type: frame, position_axes: "", weight: 0.1, kp: 100.0, give_way: 0.002}
      posture: {type: posture, weight: 1.0e-4, kp: 50.0}
      forces: {type: force_regularization, weight: 1.0e-3}
