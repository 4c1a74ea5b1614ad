/** How an object is doing. The message holds no times, so it can go into a status without causing writes. */
export interface Health {
  health: "Current" | "InProgress" | "Failed" | "Terminating";
  message: string;
}

export const current = (message: string): Health => ({ health: "Current", message });
export const inProgress = (message: string): Health => ({ health: "InProgress", message });
export const failed = (message: string): Health => ({ health: "Failed", message });
