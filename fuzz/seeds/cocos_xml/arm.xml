<skeleton name="arm" frameRate="24" version="2.1">
  <armatures>
    <armature name="arm">
      <b name="upper"><d name="sleeve"/></b>
      <b name="hand" parent="upper"><d name="torch" isArmature="1"/></b>
    </armature>
    <armature name="torch">
      <b name="flame"><d name="fire"/></b>
    </armature>
  </armatures>
  <animations>
    <animation name="arm">
      <mov name="raise" dr="11" drTW="60" lp="1" twE="NaN">
        <b name="upper" sc="1" dl="0">
          <f cocos2d_x="0" cocos2d_y="-100" kX="0" kY="0" cX="1" cY="1" dr="10"/>
          <f cocos2d_x="0" cocos2d_y="-100" kX="-90" kY="-90" cX="1" cY="1" dr="1"/>
        </b>
        <b name="hand" sc="1" dl="0">
          <f cocos2d_x="30" cocos2d_y="-100" kX="0" kY="0" dr="10" evt="start"/>
          <f cocos2d_x="0" cocos2d_y="-130.5" kX="-90" kY="-90" dr="1"/>
        </b>
      </mov>
    </animation>
  </animations>
</skeleton>
