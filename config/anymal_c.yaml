# ANYbotics ANYmal C, on the URDF of the example-robot-data package.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: "package://example-robot-data/robots/anymal_c_simple_description/urdf/anymal.urdf"
      armature: 0.01
    actuation:
      joints:
        - LF_HAA
        - LF_HFE
        - LF_KFE
        - LH_HAA
        - LH_HFE
        - LH_KFE
        - RF_HAA
        - RF_HFE
        - RF_KFE
        - RH_HAA
        - RH_HFE
        - RH_KFE
    joints:
      LF_HFE: {stance: 0.8082}
      LF_KFE: {stance: -1.1775}
      LH_HFE: {stance: -0.7639}
      LH_KFE: {stance: 1.1775}
      RF_HFE: {stance: 0.8082}
      RF_KFE: {stance: -1.1775}
      RH_HFE: {stance: -0.7639}
      RH_KFE: {stance: 1.1775}
    contacts:
      names: [LF_FOOT, LH_FOOT, RF_FOOT, RH_FOOT]
      LF_FOOT: {type: point, offset: [0.0, 0.0, 0.0225], radius: 0.03, friction: 0.6}
      LH_FOOT: {type: point, offset: [0.0, 0.0, 0.0225], radius: 0.03, friction: 0.6}
      RF_FOOT: {type: point, offset: [0.0, 0.0, 0.0225], radius: 0.03, friction: 0.6}
      RH_FOOT: {type: point, offset: [0.0, 0.0, 0.0225], radius: 0.03, friction: 0.6}
    tasks:
      com: {type: com, weight: 1.0, kp: 50.0}
      base: {type: frame, weight: 0.1, kp: 100.0, position_axes: ''}
      posture: {type: posture, weight: 0.0001, kp: 50.0}
      forces: {type: force_regularization, weight: 0.001}
