# Unitree G1 (29 joints), on the URDF of the example-robot-data package.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf
      armature: 0.01
    actuation:
      joints:
        - left_hip_pitch_joint
        - left_hip_roll_joint
        - left_hip_yaw_joint
        - left_knee_joint
        - left_ankle_pitch_joint
        - left_ankle_roll_joint
        - right_hip_pitch_joint
        - right_hip_roll_joint
        - right_hip_yaw_joint
        - right_knee_joint
        - right_ankle_pitch_joint
        - right_ankle_roll_joint
        - waist_yaw_joint
        - waist_roll_joint
        - waist_pitch_joint
        - left_shoulder_pitch_joint
        - left_shoulder_roll_joint
        - left_shoulder_yaw_joint
        - left_elbow_joint
        - left_wrist_roll_joint
        - left_wrist_pitch_joint
        - left_wrist_yaw_joint
        - right_shoulder_pitch_joint
        - right_shoulder_roll_joint
        - right_shoulder_yaw_joint
        - right_elbow_joint
        - right_wrist_roll_joint
        - right_wrist_pitch_joint
        - right_wrist_yaw_joint
    joints:
      left_hip_pitch_joint: {stance: -0.3}
      left_knee_joint: {stance: 0.6}
      left_ankle_pitch_joint: {stance: -0.3}
      right_hip_pitch_joint: {stance: -0.3}
      right_knee_joint: {stance: 0.6}
      right_ankle_pitch_joint: {stance: -0.3}
      left_shoulder_roll_joint: {stance: 0.2}
      left_elbow_joint: {stance: 0.8}
      right_shoulder_roll_joint: {stance: -0.2}
      right_elbow_joint: {stance: 0.8}
    contacts:
      names: [left_foot, right_foot]
      left_foot:
        type: flat
        frame: left_ankle_roll_link
        offset: [0.035, 0.0, -0.035]
        size: [0.17, 0.05]
        friction: 0.6
      right_foot:
        type: flat
        frame: right_ankle_roll_link
        offset: [0.035, 0.0, -0.035]
        size: [0.17, 0.05]
        friction: 0.6
    tasks:
      com: {type: com, weight: 1.0, kp: 50.0}
      base: {type: frame, position_axes: "", weight: 0.1, kp: 100.0, give_way: 0.002}
      posture: {type: posture, weight: 1.0e-4, kp: 50.0}
      forces: {type: force_regularization, weight: 1.0e-3}
