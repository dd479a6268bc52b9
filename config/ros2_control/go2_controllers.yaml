# ros2_control's side of the go2 preset. Give it to ros2_control_node, then:
#   ros2 run controller_manager spawner joint_state_broadcaster effort_controller
# The hardware needs an effort command interface, and position and velocity state interfaces.
controller_manager:
  ros__parameters:
    update_rate: 1000  # the preset's `rate`
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    effort_controller:
      type: forward_command_controller/ForwardCommandController

effort_controller:
  ros__parameters:
    interface_name: effort
    # The same list as actuation.joints. phyz_controller refuses to drive if the two differ.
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
