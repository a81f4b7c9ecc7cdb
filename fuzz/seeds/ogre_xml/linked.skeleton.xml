<?xml version="1.0"?>
<skeleton>
  <bones>
    <bone id="1" name="elbow">
      <position x="3" y="0" z="0"/>
      <rotation angle="1.5707963"><axis x="0" y="0" z="1"/></rotation>
    </bone>
    <bone id="0" name="shoulder">
      <position x="0" y="10" z="0"/>
      <rotation angle="0"><axis x="1" y="0" z="0"/></rotation>
      <scale x="2" y="1" z="1"/>
    </bone>
    <bone id="2" name="wrist">
      <position x="2.5" y="0" z="0"/>
      <rotation angle="0"><axis x="1" y="0" z="0"/></rotation>
    </bone>
  </bones>
  <bonehierarchy>
    <boneparent bone="elbow" parent="shoulder"/>
    <boneparent bone="wrist" parent="elbow"/>
  </bonehierarchy>
  <animations>
    <animation name="Reach" length="1">
      <baseinfo baseanimationname="" basekeyframetime="0.5"/><tracks>
        <track bone="elbow">
          <keyframes>
            <keyframe time="0"/>
            <keyframe time="1">
              <translate x="1" y="0" z="0"/>
              <rotate angle="-1.5707963"><axis x="0" y="0" z="1"/></rotate>
              <scale factor="1.5"/>
            </keyframe>
          </keyframes>
        </track>
      </tracks>
    </animation>
  </animations><animationlinks><animationlink skeletonName="other" scale="0.5"/></animationlinks>
</skeleton>
