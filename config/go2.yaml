# Unitree Go2, on the URDF of the example-robot-data package.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: package://example-robot-data/robots/go2_description/urdf/go2.urdf
      armature: 0.01
    actuation:
      joints:
        - FL_hip_joint
        - FL_thigh_joint
        - FL_calf_joint
        - FR_hip_joint
        - FR_thigh_joint
        - FR_calf_joint
        - RL_hip_joint
        - RL_thigh_joint
        - RL_calf_joint
        - RR_hip_joint
        - RR_thigh_joint
        - RR_calf_joint
    joints:
      FL_hip_joint: {stance: 0.068}
      FL_thigh_joint: {stance: 0.785}
      FL_calf_joint: {stance: -1.44}
      FR_hip_joint: {stance: -0.068}
      FR_thigh_joint: {stance: 0.785}
      FR_calf_joint: {stance: -1.44}
      RL_hip_joint: {stance: 0.068}
      RL_thigh_joint: {stance: 0.785}
      RL_calf_joint: {stance: -1.44}
      RR_hip_joint: {stance: -0.068}
      RR_thigh_joint: {stance: 0.785}
      RR_calf_joint: {stance: -1.44}
    contacts:
      names: [FL_foot, FR_foot, RL_foot, RR_foot]
      FL_foot: {type: point, radius: 0.022, friction: 0.6}
      FR_foot: {type: point, radius: 0.022, friction: 0.6}
      RL_foot: {type: point, radius: 0.022, friction: 0.6}
      RR_foot: {type: point, radius: 0.022, friction: 0.6}
    gait: {swing_time: 0.18, crouch: 0.05, reach: 0.2, frame_weight: 1.0, balance_gain: 1.8}
    swing: {weight: 0.05, kp: 360.0}
    tasks:
      com: {type: com, weight: 1.0, kp: 50.0}
      base: {type: frame, position_axes: "", weight: 0.025, kp: 100.0}
      posture: {type: posture, weight: 1.0e-4, kp: 50.0}
      forces: {type: force_regularization, weight: 1.0e-3}
