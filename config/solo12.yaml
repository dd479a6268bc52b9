# Solo 12, on the URDF of the example-robot-data package, whose effort limits are placeholders.
/**:
  ros__parameters:
    rate: 1000.0
    robot:
      urdf: "package://example-robot-data/robots/solo_description/robots/solo12.urdf"
      armature: 0.004
    actuation:
      joints:
        - FL_HAA
        - FL_HFE
        - FL_KFE
        - FR_HAA
        - FR_HFE
        - FR_KFE
        - HL_HAA
        - HL_HFE
        - HL_KFE
        - HR_HAA
        - HR_HFE
        - HR_KFE
    joints:
      FL_HAA: {effort_limit: 2.7}
      FL_HFE: {effort_limit: 2.7, stance: 0.7227}
      FL_KFE: {effort_limit: 2.7, stance: -1.4455}
      FR_HAA: {effort_limit: 2.7}
      FR_HFE: {effort_limit: 2.7, stance: 0.7227}
      FR_KFE: {effort_limit: 2.7, stance: -1.4455}
      HL_HAA: {effort_limit: 2.7}
      HL_HFE: {effort_limit: 2.7, stance: -0.7227}
      HL_KFE: {effort_limit: 2.7, stance: 1.4455}
      HR_HAA: {effort_limit: 2.7}
      HR_HFE: {effort_limit: 2.7, stance: -0.7227}
      HR_KFE: {effort_limit: 2.7, stance: 1.4455}
    contacts:
      names: [FL_FOOT, FR_FOOT, HL_FOOT, HR_FOOT]
      FL_FOOT: {type: point, radius: 0.016, friction: 0.6}
      FR_FOOT: {type: point, radius: 0.016, friction: 0.6}
      HL_FOOT: {type: point, radius: 0.016, friction: 0.6}
      HR_FOOT: {type: point, radius: 0.016, friction: 0.6}
    tasks:
      com: {type: com, weight: 1.0, kp: 65.0}
      base: {type: frame, weight: 0.059, kp: 130.0, position_axes: ''}
      posture: {type: posture, weight: 5.9e-05, kp: 50.0}
      forces: {type: force_regularization, weight: 0.001}
