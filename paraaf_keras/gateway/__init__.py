"""The unattended monitor: inbox, history, alarms, MQTT and HTTP."""
